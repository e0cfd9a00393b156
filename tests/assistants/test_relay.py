import http.client
import json
import socket
import threading

import pytest

from evaluations.pricing import Usage
from tests.support.model_server import KEY, Turn
from workers.assistants.relay import ModelService, Relay

PATHS = ["/v1/chat/completions", "/v1/messages", "/v1/responses"]


@pytest.fixture
def usages():
    return []


@pytest.fixture
def relay(model_server, usages):
    return Relay(ModelService(model_server.url, "scripted", KEY), on_usage=lambda u: usages.append(u) or "")


def ask(relay, path=PATHS[0], method="POST", **body):
    ours, theirs = socket.socketpair()
    serving = threading.Thread(target=relay.serve, args=(theirs,))
    serving.start()
    connection = http.client.HTTPConnection("relay")
    connection.sock = ours
    request = {"model": "another", "messages": [{"role": "user", "content": "Fix the cart."}]} | body
    content = json.dumps(request) if method == "POST" else None
    connection.request(method, path, content, {"Authorization": "Bearer placeholder"})
    response = connection.getresponse()
    text = response.read().decode()
    serving.join()
    return response.status, text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", PATHS)
def test_every_api_is_metered_and_transcribed_alike(relay, model_server, usages, path, stream):
    model_server.script = [Turn("Looking.", "bash", {"command": "ls src"})]
    status, text = ask(relay, path, stream=stream)
    assert (status, relay.failure) == (200, "")
    assert "Looking." in text
    assert usages == [Usage(input_tokens=1000, cached_tokens=400, output_tokens=50)]
    words = " ".join(bytes(relay.transcript).decode().split())
    assert words == '=== user === Fix the cart. === assistant === Looking. > bash {"command": "ls src"}'


def test_cost_charges_cached_tokens_at_their_own_price():
    usage = Usage(input_tokens=1_000_000, cached_tokens=400_000, output_tokens=100_000)
    assert usage.cost_at({"input": 3, "cached": 0.3, "output": 15}) == pytest.approx(1.8 + 0.12 + 1.5)
    assert usage.cost_at({"input": 3, "output": 15}) == pytest.approx(4.5)
    assert usage.cost_at({}) is None


def test_requests_are_held_to_the_model_and_lose_hosted_web_tools(relay, model_server):
    tools = [{"type": "web_search_20250305"}, {"type": "function", "name": "web_search"}, {"name": "Bash"}]
    ask(relay, "/v1/messages", tools=tools, mcp_servers=[{"name": "docs"}])
    [request] = model_server.requests
    assert (request["model"], request["tools"]) == ("scripted", tools[1:])
    assert "mcp_servers" not in request


@pytest.mark.parametrize(
    ("method", "path"), [("GET", "/v1/models"), ("POST", "/v1/files"), ("POST", "/v1/messages/../files")]
)
def test_nothing_but_model_requests_passes(relay, model_server, method, path):
    status, text = ask(relay, path, method)
    assert (status, model_server.requests) == (404, [])
    assert "Only model requests" in text


def test_a_key_that_the_service_echoes_goes_no_further(relay, model_server):
    model_server.script = [Turn(f"The key {KEY} has expired.", status=401)]
    _, text = ask(relay)
    assert KEY not in text + relay.failure + bytes(relay.transcript).decode()
    assert "401" in relay.failure
    assert relay.must_end.is_set()


@pytest.mark.parametrize(
    ("script", "failed"),
    [
        ([Turn(), Turn(status=503)], True),
        ([Turn(), Turn(cut_off=True)], True),
        ([Turn(), Turn("Your credit balance is too low.", status=400)], True),
        ([Turn(status=400), Turn(status=400)], True),
        ([Turn(status=429), Turn()], False),
        ([Turn(), Turn("The prompt is too long.", status=400)], False),
    ],
)
def test_the_service_is_blamed_only_for_a_failure_that_stood(relay, model_server, script, failed):
    model_server.script = list(script)
    for _ in script:
        ask(relay, stream=True)
    assert bool(relay.failure) == failed


def test_an_unreachable_service_is_a_failure():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        relay = Relay(ModelService(f"http://127.0.0.1:{unused.getsockname()[1]}", "scripted"))
        assert ask(relay)[0] == 502
    assert "could not be reached" in relay.failure


def test_nothing_is_bought_past_a_cap(relay, model_server):
    relay.on_usage = lambda usage: "spending"
    assert [ask(relay)[0], ask(relay)[0]] == [200, 400]
    assert (len(model_server.requests), relay.cap, relay.failure) == (1, "spending", "")


@pytest.mark.parametrize(
    ("base", "path", "url"),
    [
        ("http://h", "/v1/responses", "http://h/v1/responses"),
        ("http://h/v1/", "/v1/messages", "http://h/v1/messages"),
        ("http://h/anthropic", "/v1/messages", "http://h/anthropic/v1/messages"),
        ("http://h/v1beta/openai", "/v1/chat/completions", "http://h/v1beta/openai/chat/completions"),
    ],
)
def test_base_urls_follow_each_vendors_habit(base, path, url):
    assert ModelService(base, "m").url(path) == url
