<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="adds" time="0.001228" classname="test"/>
	<testsuite name="sum" time="0.001708" disabled="0" errors="0" tests="2" failures="1" skipped="1">
		<testsuite name="inner" time="0.000426" disabled="0" errors="0" tests="1" failures="0" skipped="0">
			<testcase name="again" time="0.000162" classname="test"/>
		</testsuite>
		<testcase name="rounds" time="0.000807" classname="test" failure="not yet">
			<skipped type="todo" message="true"/>
			<failure type="testCodeFailure" message="not yet">...</failure>
		</testcase>
	</testsuite>
	<testcase name="carries" time="0.000682" classname="test" failure="4 == 5">
		<failure type="testCodeFailure" message="4 == 5">...</failure>
	</testcase>
	<!-- tests 4 -->
	<!-- suites 2 -->
	<!-- pass 2 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 1 -->
	<!-- duration_ms 136.817511 -->
</testsuites>
