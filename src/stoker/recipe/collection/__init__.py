"""Find and search recipes in folders, with an index that is kept between runs."""
