<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-1">
  <properties><property name="branch" value="main"/><property name="commit" value="a02f34a"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.49"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="1.67"><failure message="AssertionError: ['b', 'a'] != ['a', 'b']"/></testcase>
  <testcase classname="cart" name="test_totals" time="1.33"/>
  <testcase classname="export" name="test_csv_header" time="1.04"/>
  <testcase classname="export" name="test_large_file" time="0.58"/>
  <testcase classname="tax" name="test_rounding" time="0.68"><failure message="AssertionError: 10.04 != 10.05"/></testcase>
  <testcase classname="tax" name="test_reverse_charge" time="0.45"/>
  <testcase classname="search" name="test_ranking" time="0.14"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.18"><skipped message="quarantined"/></testcase>
  <testcase classname="auth" name="test_token_refresh" time="0.57"/>
  <testcase classname="auth" name="test_lockout" time="1.62"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="0.09"/>
  <testcase classname="mail" name="test_unsubscribe" time="1.81"/>
</testsuite>
