<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-1">
  <properties><property name="branch" value="main"/><property name="commit" value="ea7b5bf"/></properties>
  <testcase classname="cart" name="test_add_item" time="0.63"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.74"><failure message="AssertionError: ['b', 'a'] != ['a', 'b']"/></testcase>
  <testcase classname="cart" name="test_totals" time="1.19"/>
  <testcase classname="export" name="test_csv_header" time="0.60"/>
  <testcase classname="export" name="test_large_file" time="0.75"/>
  <testcase classname="tax" name="test_rounding" time="1.54"><failure message="AssertionError: 10.04 != 10.05"/></testcase>
  <testcase classname="tax" name="test_reverse_charge" time="0.05"/>
  <testcase classname="search" name="test_ranking" time="1.14"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.47"/>
  <testcase classname="auth" name="test_token_refresh" time="0.62"/>
  <testcase classname="auth" name="test_lockout" time="0.45"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="1.61"/>
  <testcase classname="mail" name="test_unsubscribe" time="0.48"/>
</testsuite>
