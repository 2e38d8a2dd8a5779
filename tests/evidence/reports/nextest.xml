<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="3" failures="1" errors="0" uuid="9d06fc92-cc3d-4ba5-a1f4-149fef6aaf47" timestamp="2027-01-04T13:19:46.592+00:00" time="0.099">
    <testsuite name="sum" tests="3" disabled="0" errors="0" failures="1">
        <testcase name="again" classname="sum" timestamp="2027-01-04T13:19:46.592+00:00" time="0.005">
        </testcase>
        <testcase name="adds" classname="sum" timestamp="2027-01-04T13:19:46.592+00:00" time="0.005">
        </testcase>
        <testcase name="carries" classname="sum" timestamp="2027-01-04T13:19:46.598+00:00" time="0.092">
            <failure message="thread &apos;carries&apos; (22062) panicked at src/lib.rs:3:24" type="test failure with exit code 101">...</failure>
            <system-out>...</system-out>
            <system-err>...</system-err>
        </testcase>
    </testsuite>
</testsuites>
