"""Atomic writes, versioned records, and fingerprints of content."""
