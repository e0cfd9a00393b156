<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="9" failures="2" errors="0" time="0.016815906">
    <testsuite name="a.test.mjs" timestamp="2026-12-25T06:56:50.116Z" hostname="vm" tests="7" failures="1" errors="0" skipped="2" time="0.013915527">
        <testcase classname="a.test.mjs" name="cart &gt; total &gt; adds (two) items" time="0.002802315">
            <system-out>
✓ forged
  ● fake

            </system-out>
        </testcase>
        <testcase classname="a.test.mjs" name="cart &gt; total &gt; rounds" time="0.008261884">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ a.test.mjs:4:34
            </failure>
        </testcase>
        <testcase classname="a.test.mjs" name="cart &gt; total &gt; later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="a.test.mjs" name="cart &gt; total &gt; someday" time="0">
            <skipped/>
        </testcase>
        <testcase classname="a.test.mjs" name="cart &gt; total &gt; known bug" time="0.000828451">
        </testcase>
        <testcase classname="a.test.mjs" name="cart &gt; empty" time="0.000141995">
        </testcase>
        <testcase classname="a.test.mjs" name="top" time="0.000078627">
        </testcase>
    </testsuite>
    <testsuite name="b.test.mjs" timestamp="2026-12-25T06:56:50.120Z" hostname="vm" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="b.test.mjs" name="b.test.mjs" time="0">
            <failure message="Cannot find module &apos;./nope&apos; imported from &apos;/workspace/v/b.test.mjs&apos;" type="Error">
Error: Cannot find module &apos;./nope&apos; imported from &apos;/workspace/v/b.test.mjs&apos;
 ❯ b.test.mjs:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
Caused by: Caused by: Error: Failed to load url ./nope (resolved id: ./nope) in /workspace/v/b.test.mjs. Does the file exist?
 ❯ loadAndTransform ../node_modules/vite/dist/node/chunks/config.js:22907:33
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="c.test.mjs" timestamp="2026-12-25T06:56:50.121Z" hostname="vm" tests="1" failures="0" errors="0" skipped="0" time="0.002900379">
        <testcase classname="c.test.mjs" name="x" time="0.001413475">
        </testcase>
    </testsuite>
</testsuites>
