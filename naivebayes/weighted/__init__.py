"""The weighted vote, which the default recipe uses. `classic` needs nothing here."""
