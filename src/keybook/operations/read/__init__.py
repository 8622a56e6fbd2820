"""Operations that read memories."""
