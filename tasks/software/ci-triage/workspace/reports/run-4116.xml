<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-2">
  <properties><property name="branch" value="main"/><property name="commit" value="2163636"/></properties>
  <testcase classname="cart" name="test_add_item" time="0.57"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.13"><failure message="AssertionError: ['b', 'a'] != ['a', 'b']"/></testcase>
  <testcase classname="cart" name="test_totals" time="1.71"/>
  <testcase classname="export" name="test_csv_header" time="1.98"/>
  <testcase classname="export" name="test_large_file" time="0.18"/>
  <testcase classname="tax" name="test_rounding" time="1.60"/>
  <testcase classname="tax" name="test_reverse_charge" time="0.82"/>
  <testcase classname="search" name="test_ranking" time="0.30"/>
  <testcase classname="search" name="test_typo_tolerance" time="0.59"/>
  <testcase classname="auth" name="test_token_refresh" time="1.54"/>
  <testcase classname="auth" name="test_lockout" time="1.75"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="0.09"><failure message="KeyError: 'locale'"/></testcase>
  <testcase classname="mail" name="test_unsubscribe" time="1.23"/>
</testsuite>
