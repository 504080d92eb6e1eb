<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-2">
  <properties><property name="branch" value="main"/><property name="commit" value="9a9a80f"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.30"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.19"/>
  <testcase classname="cart" name="test_totals" time="1.20"/>
  <testcase classname="export" name="test_csv_header" time="1.90"/>
  <testcase classname="export" name="test_large_file" time="1.35"/>
  <testcase classname="tax" name="test_rounding" time="0.45"><failure message="AssertionError: 10.04 != 10.05"/></testcase>
  <testcase classname="tax" name="test_reverse_charge" time="1.62"/>
  <testcase classname="search" name="test_ranking" time="1.92"/>
  <testcase classname="search" name="test_typo_tolerance" time="0.16"><failure message="AssertionError: no results for &quot;lapotp&quot;"/></testcase>
  <testcase classname="auth" name="test_token_refresh" time="1.48"/>
  <testcase classname="auth" name="test_lockout" time="0.44"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="1.14"/>
  <testcase classname="mail" name="test_unsubscribe" time="0.54"/>
</testsuite>
