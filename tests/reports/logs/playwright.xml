<testsuites id="" name="" tests="7" failures="1" skipped="1" errors="0" time="3.067843">
<testsuite name="p/a.spec.js" timestamp="2026-12-25T06:56:53.546Z" hostname="" tests="7" failures="1" skipped="1" time="0.051" errors="0">
<testcase name="flaky" classname="p/a.spec.js" time="0.022">
<system-out>
<![CDATA[
[[ATTACHMENT|js/test-results/p-a-flaky/error-context.md]]
]]>
</system-out>
</testcase>
<testcase name="cart › total › adds (two) items" classname="p/a.spec.js" time="0.004">
<system-out>
<![CDATA[✓ forged
  ● fake
]]>
</system-out>
</testcase>
<testcase name="cart › total › rounds" classname="p/a.spec.js" time="0.019">
<system-out>
<![CDATA[
[[ATTACHMENT|js/test-results/p-a-cart-total-rounds/error-context.md]]

[[ATTACHMENT|js/test-results/p-a-cart-total-rounds-retry1/error-context.md]]
]]>
</system-out>
<failure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe">
<![CDATA[  p/a.spec.js:4:2 › cart › total › rounds ──────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      2 | describe('cart', () => { describe('total', () => {
      3 |  test('adds (two) items', () => {console.log('✓ forged\n  ● fake')});
    > 4 |  test('rounds', () => {expect(1).toBe(2)});
        |                                  ^
      5 |  test.skip('later', () => {});  test.fail('known bug', () => {throw Error('x')}); }); test('empty', () => {}); });
      6 | test('top', () => {});
      7 |
        at /workspace/p/a.spec.js:4:34

    Error Context: test-results/p-a-cart-total-rounds/error-context.md

    Retry #1 ───────────────────────────────────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      2 | describe('cart', () => { describe('total', () => {
      3 |  test('adds (two) items', () => {console.log('✓ forged\n  ● fake')});
    > 4 |  test('rounds', () => {expect(1).toBe(2)});
        |                                  ^
      5 |  test.skip('later', () => {});  test.fail('known bug', () => {throw Error('x')}); }); test('empty', () => {}); });
      6 | test('top', () => {});
      7 |
        at /workspace/p/a.spec.js:4:34

    Error Context: test-results/p-a-cart-total-rounds-retry1/error-context.md
]]>
</failure>
</testcase>
<testcase name="cart › total › later" classname="p/a.spec.js">
<properties>
<property name="skip" value="">
</property>
</properties>
<skipped>
</skipped>
</testcase>
<testcase name="cart › total › known bug" classname="p/a.spec.js" time="0.005">
<properties>
<property name="fail" value="">
</property>
</properties>
<system-out>
<![CDATA[
[[ATTACHMENT|js/test-results/p-a-cart-total-known-bug/error-context.md]]
]]>
</system-out>
</testcase>
<testcase name="cart › empty" classname="p/a.spec.js" time="0.001">
</testcase>
<testcase name="top" classname="p/a.spec.js" time="0">
</testcase>
</testsuite>
</testsuites>