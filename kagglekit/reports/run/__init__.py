"""What `report` finds in a Run."""
