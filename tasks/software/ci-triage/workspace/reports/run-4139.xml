<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-3">
  <properties><property name="branch" value="main"/><property name="commit" value="a02f34a"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.85"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="1.79"/>
  <testcase classname="cart" name="test_totals" time="1.80"/>
  <testcase classname="export" name="test_csv_header" time="1.15"/>
  <testcase classname="export" name="test_large_file" time="0.03"><error message="OSError: [Errno 28] No space left on device"/></testcase>
  <testcase classname="tax" name="test_rounding" time="1.49"><failure message="AssertionError: 10.04 != 10.05"/></testcase>
  <testcase classname="tax" name="test_reverse_charge" time="0.34"/>
  <testcase classname="search" name="test_ranking" time="0.60"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.33"><skipped message="quarantined"/></testcase>
  <testcase classname="auth" name="test_token_refresh" time="1.05"/>
  <testcase classname="auth" name="test_lockout" time="0.83"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="1.88"/>
  <testcase classname="mail" name="test_unsubscribe" time="1.22"/>
</testsuite>
