"""Operations on sessions and episodes."""
