<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="1" errors="0" time="0.344">
  <testsuite name="sum" errors="0" failures="1" skipped="1" timestamp="2027-01-04T13:19:39" time="0.233" tests="4">
    <testcase classname="sum adds" name="sum adds" time="0.003">
    </testcase>
    <testcase classname="sum adds" name="sum adds" time="0.001">
    </testcase>
    <testcase classname="sum carries" name="sum carries" time="0.003">
      <failure>...</failure>
    </testcase>
    <testcase classname="sum rounds" name="sum rounds" time="0">
      <skipped/>
    </testcase>
  </testsuite>
</testsuites>
