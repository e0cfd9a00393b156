"""Costs in each vendor's usage format, against figures worked out by hand, and waiting for a busy service."""

import http.client
import json
import socket
import threading

import pytest

from evaluations.pricing import Tariff, Usage
from tests.assistants.test_relay import ask
from tests.support.model_server import KEY, Turn
from workers.assistants import relay as relaying
from workers.assistants.relay import ModelService, Relay

CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
CLAUDE = {
    "input_tokens": 10_000,
    "cache_read_input_tokens": 100_000,
    "cache_creation_input_tokens": 30_000,
    "cache_creation": {"ephemeral_5m_input_tokens": 10_000, "ephemeral_1h_input_tokens": 20_000},
    "output_tokens": 2_000,
}
CACHE = {"cached_tokens": 100_000, "cache_write_tokens": 40_000}
GPT_CHAT = {
    "prompt_tokens": 150_000,
    "prompt_tokens_details": CACHE,
    "completion_tokens": 3_000,
    "total_tokens": 153_000,
}
GPT_RESPONSES = {"input_tokens": 150_000, "input_tokens_details": CACHE, "output_tokens": 3_000}
REASONED = {
    "prompt_tokens": 10_000,
    "completion_tokens": 1_000,
    "completion_tokens_details": {"reasoning_tokens": 4_000},
}


# The input and output prices are given, so that no figure here changes with the list's next edition.
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "model", "prices", "usage", "cents"),
    [
        (MESSAGES, "claude-sonnet-4-5", (3, 15), CLAUDE, 3 + 3 + 3.75 + 12 + 3),
        (MESSAGES, "unlisted", (3, 15), CLAUDE, 3 + 30 + 3.75 + 12 + 3),
        (CHAT, "gpt-5.6", (5, 30), GPT_CHAT, 5 + 5 + 25 + 9),
        (RESPONSES, "gpt-5.6", (5, 30), GPT_RESPONSES, 5 + 5 + 25 + 9),
        (CHAT, "gpt-4o", (2.5, 10), GPT_CHAT, 2.5 + 12.5 + 10 + 3),  # Its cache writes cost nothing extra.
        (CHAT, "grok-4", (3, 15), REASONED | {"total_tokens": 15_000}, 3 + 7.5),
        (CHAT, "grok-4", (3, 15), REASONED, 3 + 7.5),
        (CHAT, "gpt-5", (1, 10), REASONED | {"completion_tokens": 5_000, "total_tokens": 15_000}, 1 + 5),
    ],
)
def test_each_vendor_s_usage_costs_what_was_worked_out(
    model_server, path, model, prices, usage, cents, stream
):
    tariff, costs = Tariff(model, model_server.url, dict(zip(("input", "output"), prices, strict=True))), []
    service = ModelService(model_server.url, model, KEY)
    model_server.script = [Turn(usage=usage)]
    ask(Relay(service, on_usage=lambda used: costs.append(tariff.cost_of(used)) or ""), path, stream=stream)
    assert costs == [pytest.approx(cents / 100)]


def test_given_prices_win_over_a_reported_cost_and_that_over_the_list():
    usage = Usage(input_tokens=100_000, cached_tokens=50_000, output_tokens=10_000)
    reported = Usage(input_tokens=100_000, cached_tokens=50_000, output_tokens=10_000, cost_usd=7)
    listed = Tariff("claude-3-5-haiku-20241022", "https://api.anthropic.com", {})
    assert listed.cost_of(usage) == pytest.approx(0.04 + 0.004 + 0.04)
    assert listed.source_of(usage).startswith("From Anthropic's prices for claude-3-5-haiku")
    assert (listed.cost_of(reported), listed.source_of(reported)) == (7, "As the model service reported it.")
    free_output = Tariff("anthropic/claude-3-5-haiku-20241022", "http://gateway.test", {"output": 0})
    assert free_output.cost_of(reported) == pytest.approx(0.044)
    assert "given with the launch (output)" in free_output.source_of(reported)
    unlisted = Tariff("our-own", "http://gateway.test", {})
    assert (unlisted.is_known, unlisted.cost_of(usage), unlisted.source_of(usage)) == (False, None, "")


def test_a_busy_service_is_given_up_on_by_time_and_not_by_count(model_server, monkeypatch):
    relay = Relay(ModelService(model_server.url, "scripted", KEY))
    model_server.script = [*[Turn(status=429)] * 10, Turn(), Turn(status=429)]
    assert [ask(relay)[0] for _ in range(11)] == [429] * 10 + [200]
    assert (relay.must_end.is_set(), relay.failure) == (False, "")
    monkeypatch.setattr(relaying, "PATIENCE_SECONDS", 0)
    assert [ask(relay)[0] for _ in range(7)] == [429] * 6 + [400]


def test_the_service_s_advice_on_retrying_reaches_the_assistant(model_server):
    advice = {"retry-after": "30", "retry-after-ms": "30000", "x-should-retry": "true"}
    model_server.script = [Turn(status=429, headers=advice | {"x-account": "private"})]
    ours, theirs = socket.socketpair()
    threading.Thread(target=Relay(ModelService(model_server.url, "m", KEY)).serve, args=(theirs,)).start()
    connection = http.client.HTTPConnection("relay")
    connection.sock = ours
    connection.request("POST", CHAT, json.dumps({}))
    headers = connection.getresponse().headers
    assert ({name: headers[name] for name in advice}, headers["x-account"]) == (advice, None)
