"""Keeps the theme's compiled templates, which MkDocs would compile again on every build."""

from jinja2.bccache import Bucket, BytecodeCache

from collector.store.computed import SealedFiles, cache_folder


class ThemeBytecode(BytecodeCache):
    """Jinja's own cache would trust a damaged file. Jinja still checks each template's source."""

    def __init__(self) -> None:
        self._files = SealedFiles(cache_folder() / "theme")

    def load_bytecode(self, bucket: Bucket) -> None:
        if kept := self._files.load(bucket.key):
            bucket.bytecode_from_string(kept)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._files.save(bucket.key, bucket.bytecode_to_string())
