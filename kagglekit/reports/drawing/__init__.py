"""The page and its pictures, whatever they are about."""
