"""What a model's answers cost: from the price list of the genai-prices package, which needs no network."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices

# The list's names of the prices that a launch may give.
GIVEN = {"input": "input_mtok", "output": "output_mtok", "cached": "cache_read_mtok"}
CACHE_PRICES = ("cache_read_mtok", "cache_write_mtok", "cache_write_5m_mtok", "cache_write_1h_mtok")
# For a model that is not listed, as multiples of its input price: what the vendors that charge for it ask.
USUAL_CACHE_WRITES = {"cache_write_mtok": Decimal("1.25"), "cache_write_1h_mtok": Decimal(2)}


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # Those read from a cache or written to one included.
    cached_tokens: int = 0
    output_tokens: int = 0  # Reasoning included.
    cache_written_tokens: int = 0
    cost_usd: float | None = None  # As the service itself reports it.
    hour_cache_written_tokens: int = 0  # Those of the written ones that are kept for an hour.
    web_searches: int = 0

    def cost_at(self, prices: dict[str, float]) -> float | None:
        """`prices` are dollars for a million "input", "output" and, optionally, "cached" tokens."""
        return Tariff("", "", prices).cost_of(self)


class Tariff:
    """Given prices win. With none, a cost that the service reports wins over the list."""

    def __init__(self, model: str, base_url: str, given: Mapping[str, float]) -> None:
        self._given, self._listed = given, _find(model, base_url) if model else None

    @property
    def is_known(self) -> bool:
        return self._listed is not None or {"input", "output"} <= self._given.keys()

    def cost_of(self, usage: Usage) -> float | None:
        if not self.is_known or self._is_reported(usage):
            return usage.cost_usd
        cached = min(usage.cached_tokens, usage.input_tokens)
        written = min(usage.cache_written_tokens, usage.input_tokens - cached)
        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=written,
            cache_write_1h_tokens=min(usage.hour_cache_written_tokens, written),
            output_tokens=usage.output_tokens,
            web_searches=usage.web_searches,
        )
        return float(self._prices().calc_price(counts)["total_price"])

    def source_of(self, usage: Usage) -> str:
        if self._is_reported(usage):
            return "As the model service reported it."
        if self._listed is None:
            full_price = "" if "cached" in self._given else " Cached tokens were charged as input."
            return f"From the prices given with the launch.{full_price}" if self.is_known else ""
        provider, model = self._listed
        listed = (
            f"{provider.name}'s prices for {model.id}, as listed by genai-prices {genai_prices.__version__}"
        )
        if not self._given:
            return f"From {listed}."
        return f"From the prices given with the launch ({', '.join(self._given)}), and otherwise {listed}."

    def _is_reported(self, usage: Usage) -> bool:
        return usage.cost_usd is not None and not self._given

    def _prices(self) -> ModelPrice:
        listed = vars(self._listed[1].get_prices(datetime.now(UTC))) if self._listed else {}
        prices = {name: price for name, price in listed.items() if price is not None and name[0] != "_"}
        given = {GIVEN[kind]: Decimal(str(price)) for kind, price in self._given.items()}
        if "input_mtok" in given:  # A cache is priced as a multiple of input, so it follows a discount.
            base = _base(prices.get("input_mtok", Decimal(0)))
            listed_multiples = {
                name: _base(prices[name]) / base for name in CACHE_PRICES if name in prices and base
            }
            multiples = listed_multiples if self._listed else USUAL_CACHE_WRITES
            prices |= {name: given["input_mtok"] * multiple for name, multiple in multiples.items()}
        return ModelPrice(**prices | given)


def _find(model: str, base_url: str) -> tuple[Provider, ModelInfo] | None:
    """At the service's own prices. Behind an address that the list does not know, at its maker's."""
    for name, url in ((model, base_url), (model, None), (model.rpartition("/")[2], None)):
        try:
            return get_snapshot().find_provider_model(name, None, None, url)
        except LookupError:
            continue
    return None


def _base(price: Decimal | TieredPrices) -> Decimal:
    return price.base if isinstance(price, TieredPrices) else price
