"""EasyBuild's options, variables, config files and easystacks."""
