<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-2">
  <properties><property name="branch" value="main"/><property name="commit" value="5eb561a"/></properties>
  <testcase classname="cart" name="test_add_item" time="0.93"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="1.36"/>
  <testcase classname="cart" name="test_totals" time="0.71"/>
  <testcase classname="export" name="test_csv_header" time="1.41"/>
  <testcase classname="export" name="test_large_file" time="1.48"/>
  <testcase classname="tax" name="test_rounding" time="0.04"/>
  <testcase classname="tax" name="test_reverse_charge" time="0.12"/>
  <testcase classname="search" name="test_ranking" time="1.35"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.93"/>
  <testcase classname="auth" name="test_token_refresh" time="0.50"/>
  <testcase classname="auth" name="test_lockout" time="0.91"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="1.19"/>
  <testcase classname="mail" name="test_unsubscribe" time="0.64"/>
</testsuite>
