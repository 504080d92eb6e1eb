<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-2">
  <properties><property name="branch" value="main"/><property name="commit" value="2163636"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.44"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.66"/>
  <testcase classname="cart" name="test_totals" time="1.76"/>
  <testcase classname="export" name="test_csv_header" time="1.96"/>
  <testcase classname="export" name="test_large_file" time="1.01"/>
  <testcase classname="tax" name="test_rounding" time="2.00"/>
  <testcase classname="tax" name="test_reverse_charge" time="0.62"/>
  <testcase classname="search" name="test_ranking" time="0.15"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.20"/>
  <testcase classname="auth" name="test_token_refresh" time="0.06"/>
  <testcase classname="auth" name="test_lockout" time="0.39"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="0.82"><failure message="KeyError: 'locale'"/></testcase>
  <testcase classname="mail" name="test_unsubscribe" time="1.22"/>
</testsuite>
