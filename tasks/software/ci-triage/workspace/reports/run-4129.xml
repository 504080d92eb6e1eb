<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-1">
  <properties><property name="branch" value="main"/><property name="commit" value="9a9a80f"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.06"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.38"/>
  <testcase classname="cart" name="test_totals" time="1.61"/>
  <testcase classname="export" name="test_csv_header" time="1.68"/>
  <testcase classname="export" name="test_large_file" time="0.37"/>
  <testcase classname="tax" name="test_rounding" time="0.56"><failure message="AssertionError: 10.04 != 10.05"/></testcase>
  <testcase classname="tax" name="test_reverse_charge" time="1.61"/>
  <testcase classname="search" name="test_ranking" time="1.28"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.61"><failure message="AssertionError: no results for &quot;lapotp&quot;"/></testcase>
  <testcase classname="auth" name="test_token_refresh" time="0.69"><failure message="AssertionError: token expired 1 ms early"/></testcase>
  <testcase classname="auth" name="test_lockout" time="0.26"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="0.58"/>
  <testcase classname="mail" name="test_unsubscribe" time="1.59"/>
</testsuite>
