"""The `easybuild.*` names that a site's hooks and naming schemes import, as stoker offers them."""
