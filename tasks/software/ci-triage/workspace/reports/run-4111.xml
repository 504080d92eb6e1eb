<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-1">
  <properties><property name="branch" value="main"/><property name="commit" value="8b529b4"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.81"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="1.36"/>
  <testcase classname="cart" name="test_totals" time="1.86"/>
  <testcase classname="export" name="test_csv_header" time="1.71"/>
  <testcase classname="export" name="test_large_file" time="1.98"/>
  <testcase classname="tax" name="test_rounding" time="1.34"><skipped message="rates fixture not built"/></testcase>
  <testcase classname="tax" name="test_reverse_charge" time="0.33"/>
  <testcase classname="search" name="test_ranking" time="1.72"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.93"/>
  <testcase classname="auth" name="test_token_refresh" time="1.81"/>
  <testcase classname="auth" name="test_lockout" time="1.14"/>
  <testcase classname="mail" name="test_digest" time="1.43"><failure message="KeyError: 'locale'"/></testcase>
  <testcase classname="mail" name="test_unsubscribe" time="0.42"/>
</testsuite>
