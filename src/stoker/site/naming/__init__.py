"""A site's own naming schemes, from --include-module-naming-schemes."""

from stoker.settings import Settings


def is_the_sites(scheme: str, settings: Settings) -> bool:
    """A site's class also takes the place of EasyBuild's of the same name."""
    if not settings.include_module_naming_schemes:
        return False
    from stoker.site.naming.files import defined_schemes

    return scheme in defined_schemes(settings.include_module_naming_schemes)
