<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1" errors="0" time="1.321048">
	<testsuite tests="4" failures="1" time="0.007000" name="example.com/sum" timestamp="2027-01-04T13:19:46Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/sum" name="TestCarries" time="0.000000">
			<failure message="Failed" type="">...</failure>
		</testcase>
		<testcase classname="example.com/sum" name="TestRounds" time="0.000000">
			<skipped message="=== RUN   TestRounds&#xA;    sum_test.go:5: later&#xA;--- SKIP: TestRounds (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.com/sum" name="TestAdds/again" time="0.000000"></testcase>
		<testcase classname="example.com/sum" name="TestAdds" time="0.000000"></testcase>
	</testsuite>
</testsuites>
