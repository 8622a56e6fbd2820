"""Operations that compare, check and commit."""
