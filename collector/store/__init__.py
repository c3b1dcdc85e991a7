"""Projects, benchmark definitions and run folders on disk."""
