"""What a model plugin and a competition adapter implement."""
