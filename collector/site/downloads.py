"""Files to download: the report, the list of runs, badges, pictures, the feed and headers."""

import json
import re
from collections.abc import Iterator

from collector.analysis.winners import SearchResult
from collector.results import report_formats
from collector.results.catalogue import Catalogue
from collector.results.report import Report, build_report
from collector.results.run_tables import run_tables
from collector.results.tuned_header import header_text
from collector.site import routes
from collector.site.badges import badges
from collector.site.feed import feed
from collector.site.many_files import Content
from collector.site.preview_images import preview_image

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def downloads(catalogue: Catalogue, layout: routes.Layout) -> Iterator[tuple[str, Content]]:
    report = build_report(catalogue)
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Report.model_json_schema(),
    }
    yield routes.REPORT, report_formats.as_json(report).encode()
    yield routes.REPORT_SCHEMA, f"{json.dumps(schema, indent=2)}\n".encode()
    yield routes.REPORT_CSV, report_formats.as_csv(report).encode()
    tables = run_tables(catalogue)
    yield routes.RUNS_JSON, tables.runs_json
    yield routes.RUNS_CSV, tables.runs_csv
    yield routes.VARIANTS_CSV, tables.variants_csv
    for path, text in ((routes.FEED, feed(catalogue, layout)), *badges(catalogue)):
        yield path, _NOT_XML.sub("", text).encode()
    for result in catalogue.headlines:
        yield routes.preview_path(result.manifest.kernel), preview_image(result, layout.site_name)
    for search in (search for search in catalogue.searches if search.has_winners):
        yield routes.header_path(search), published_header(search, catalogue).encode()


def published_header(search: SearchResult, catalogue: Catalogue) -> str:
    """A retracted search's header says so, to its readers and to the compiler."""
    said = catalogue.standing_of(search.manifest.kernel, search.run).retraction
    warning = f'#warning "Search {search.run} was retracted; its page gives the reason."\n'
    return (f"// RETRACTED\n{warning}" if said else "") + header_text(search)
