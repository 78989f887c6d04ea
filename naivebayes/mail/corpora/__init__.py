"""Raw messages -> labels: from directories, mailbox roles, Takeout and tables."""
