"""Features that see the target, computed so that no row sees its own label."""
