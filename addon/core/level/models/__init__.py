"""What each entity shows: which model, with which skins, and how it is placed."""
