<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-1">
  <properties><property name="branch" value="main"/><property name="commit" value="3ceb3ff"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.82"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.94"/>
  <testcase classname="cart" name="test_totals" time="1.10"/>
  <testcase classname="export" name="test_csv_header" time="0.38"/>
  <testcase classname="export" name="test_large_file" time="1.43"/>
  <testcase classname="tax" name="test_rounding" time="1.08"/>
  <testcase classname="tax" name="test_reverse_charge" time="1.10"/>
  <testcase classname="search" name="test_ranking" time="0.79"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.72"/>
  <testcase classname="auth" name="test_token_refresh" time="0.46"/>
  <testcase classname="auth" name="test_lockout" time="0.30"/>
  <testcase classname="mail" name="test_digest" time="1.85"/>
  <testcase classname="mail" name="test_unsubscribe" time="0.78"/>
</testsuite>
