"""Ruby."""

from stoker.builders import Language, Options, SanityPaths, leading


class Ruby(Language):
    parameters = {"exts_filter": ("gem list '^%(ext_name)s$' -i", "")}

    def configure_options(self) -> Options:
        return {"--enable-install-doc": False, "--enable-shared": True}

    def sanity_paths(self) -> SanityPaths:
        programs = [f"bin/{name}" for name in ("erb", "gem", "irb", "rake", "rdoc", "ri", "ruby")]
        series = f"{leading(self.version, 2)}.0"
        folders = [f"include/ruby-{series}", "lib/pkgconfig", f"lib/ruby/{series}", "lib/ruby/gems"]
        return [*programs, "lib/libruby.so"], folders
