"""From predictions to answers, and from answers to a local score."""
