"""Markdown from issues and specifications, which anyone may have written."""

from functools import cache
from typing import TYPE_CHECKING, Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


def render_markdown(text: str) -> SafeString:
    """HTML in the source shows as text, and an image becomes a link, so that reading loads nothing."""
    import nh3

    return mark_safe(
        nh3.clean(
            _parser().render(text),
            url_schemes={"http", "https", "mailto"},
            link_rel="noopener noreferrer nofollow",
            set_tag_attribute_values={"pre": {"tabindex": "0"}},
        )
    )


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"breaks": True})
    parser.add_render_rule("image", _image_as_link)
    for rule in ("heading_open", "heading_close"):
        parser.add_render_rule(rule, _below_page_headings)
    return parser


def _image_as_link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    image = tokens[index]
    return f'<a href="{escape(image.attrGet("src"))}">[image: {escape(image.content or "untitled")}]</a>'


def _below_page_headings(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return renderer.renderToken(tokens, index, options, env)
