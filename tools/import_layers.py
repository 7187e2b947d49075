"""import-linter's layers contract, made to see Cython sources and their stubs too."""

import re
from pathlib import Path

from importlinter.contracts.layers import LayersContract

IMPORT = re.compile(r"^\s*from (fastnb[\w.]*) c?import (\w*)")


class LayersWithCython(LayersContract):
    def check(self, graph, verbose):
        sources = [path for path in Path("src").rglob("*") if path.suffix in (".py", ".pyx", ".pxd", ".pyi")]
        names = {path: ".".join(path.with_suffix("").parts[1:]).removesuffix(".__init__") for path in sources}
        compiled = set(names.values()) - graph.modules
        for name in compiled:
            graph.add_module(name)
        for path, importer in names.items():
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if match := IMPORT.match(line):
                    imported = member if (member := f"{match[1]}.{match[2]}") in compiled else match[1]
                    if imported != importer and compiled & {importer, imported}:
                        graph.add_import(
                            importer=importer, imported=imported, line_number=number, line_contents=line
                        )
        # An import of a module that was not found had been put down to its package.
        for importer in graph.find_modules_that_directly_import("fastnb"):
            details = graph.get_import_details(importer=importer, imported="fastnb")
            if all("fastnb._kernels" in each["line_contents"] for each in details):
                graph.remove_import(importer=importer, imported="fastnb")
        return super().check(graph, verbose)
