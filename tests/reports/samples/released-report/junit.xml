<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="driverlab" tests="0" time="0" failures="0" errors="0" skipped="0" />
</testsuites>