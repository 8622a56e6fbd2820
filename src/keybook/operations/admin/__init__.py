"""Operations that create and maintain a store."""
