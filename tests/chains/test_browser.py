import pytest
from playwright.sync_api import expect

from evaluations.sample import iterative
from tests.support.chains import grade_all, load_sample_chain

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("transactional_db", "local_sandbox")]


def test_the_chain_page_draws_its_charts_and_steps_through_the_diffs(page):
    answers = [answer for answer in iterative.predictions() if answer.tool == "sample-quick"]
    first, *_ = grade_all(load_sample_chain()[0].benchmark, answers)
    page.goto(first.get_absolute_url())
    page.get_by_role("link", name="The whole chain").click()
    expect(page.locator("#chart-size .bars .point")).to_have_count(3)
    page.locator("#changes").get_by_role("link", name="3").click()
    expect(page.get_by_text("Changes at checkpoint 3")).to_be_visible()
