"""A path -> raw messages: directories, archives and mailboxes."""
