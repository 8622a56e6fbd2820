"""Operations that write memories."""
