<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-2">
  <properties><property name="branch" value="main"/><property name="commit" value="97b7509"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.93"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.27"/>
  <testcase classname="cart" name="test_totals" time="0.73"/>
  <testcase classname="export" name="test_csv_header" time="0.07"/>
  <testcase classname="export" name="test_large_file" time="0.99"/>
  <testcase classname="tax" name="test_rounding" time="0.52"/>
  <testcase classname="tax" name="test_reverse_charge" time="1.34"/>
  <testcase classname="search" name="test_ranking" time="1.56"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.71"/>
  <testcase classname="auth" name="test_token_refresh" time="0.84"/>
  <testcase classname="auth" name="test_lockout" time="1.67"/>
  <testcase classname="mail" name="test_digest" time="1.15"/>
  <testcase classname="mail" name="test_unsubscribe" time="1.07"/>
</testsuite>
