"""Small tools that every other part may import."""
