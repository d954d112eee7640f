"""From moments to principal components and factors, with their tests of significance."""
