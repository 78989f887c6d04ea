"""Raw bytes -> Message: headers, MIME and charsets."""
