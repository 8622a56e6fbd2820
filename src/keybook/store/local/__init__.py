"""This clone's own data: sessions, episodes and usage."""
