<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="6" failures="1" errors="0" time="0.492">
  <testsuite name="cart" errors="0" failures="1" skipped="1" timestamp="2026-12-25T06:56:48" time="0.279" tests="6">
    <testcase classname="cart total adds (two) items" name="cart total adds (two) items" time="0.004">
    </testcase>
    <testcase classname="cart total rounds" name="cart total rounds" time="0.003">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1</failure>
    </testcase>
    <testcase classname="cart total later" name="cart total later" time="0">
      <skipped/>
    </testcase>
    <testcase classname="cart total someday" name="cart total someday" time="0">
    </testcase>
    <testcase classname="cart total known bug" name="cart total known bug" time="0">
    </testcase>
    <testcase classname="cart empty" name="cart empty" time="0">
    </testcase>
    <testcase classname=" top" name=" top" time="0.001">
    </testcase>
  </testsuite>
</testsuites>
