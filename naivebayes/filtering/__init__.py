"""Filtering real mail: verdict headers, and synchronization with a mailbox."""
