<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="4" failures="1" errors="0" time="0.009697865">
    <testsuite name="sum.test.js" timestamp="2027-01-04T13:19:40.558Z" tests="4" failures="1" errors="0" skipped="1" time="0.009697865">
        <testcase classname="sum.test.js" name="sum &gt; adds" time="0.001211201">
        </testcase>
        <testcase classname="sum.test.js" name="sum &gt; adds" time="0.000145072">
        </testcase>
        <testcase classname="sum.test.js" name="sum &gt; carries" time="0.006778912">
            <failure message="expected 4 to be 5 // Object.is equality" type="AssertionError">...</failure>
        </testcase>
        <testcase classname="sum.test.js" name="sum &gt; rounds" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
