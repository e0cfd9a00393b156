<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="cart" time="0.005814" disabled="0" errors="0" tests="2" failures="1" skipped="1" hostname="vm">
		<testsuite name="total" time="0.004610" disabled="0" errors="0" tests="5" failures="2" skipped="3" hostname="vm">
			<testcase name="adds (two) items" time="0.001859" classname="test"/>
			<testcase name="rounds" time="0.001244" classname="test" failure="1 == 2">
				<failure type="testCodeFailure" message="1 == 2">
Error [ERR_TEST_FAILURE]: 1 == 2
    at async Promise.all (index 0)
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 1 == 2
      at Object.toBe (/workspace/n/a.test.js:1:89)
      at TestContext.&lt;anonymous> (/workspace/n/a.test.js:4:34)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at async Promise.all (index 0)
      at async Promise.all (index 0) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 1,
    expected: 2,
    operator: '=='
  }
}
				</failure>
			</testcase>
			<testcase name="later" time="0.000152" classname="test">
				<skipped type="skipped" message="true"/>
			</testcase>
			<testcase name="someday" time="0.000127" classname="test">
				<skipped type="todo" message="true"/>
			</testcase>
			<testcase name="known bug" time="0.000147" classname="test" failure="x">
				<skipped type="todo" message="true"/>
				<failure type="testCodeFailure" message="x">
[Error [ERR_TEST_FAILURE]: x] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: x
      at TestContext.&lt;anonymous> (/workspace/n/a.test.js:5:90)
      at Test.runInAsyncScope (node:async_hooks:206:9)
}
				</failure>
			</testcase>
		</testsuite>
		<testcase name="empty" time="0.000147" classname="test"/>
	</testsuite>
	<testcase name="top" time="0.000143" classname="test"/>
	<!-- tests 7 -->
	<!-- suites 2 -->
	<!-- pass 3 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 2 -->
	<!-- duration_ms 125.316816 -->
</testsuites>
